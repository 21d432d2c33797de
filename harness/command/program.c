/* Prepares the environment of a user's program, starts it, and passes signals on to it. */
#include "program.h"

#include "harness/common/support.h"
#include "paths.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const int forwarded[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGUSR1,
                                SIGUSR2, SIGALRM, SIGTERM, SIGWINCH};
static volatile sig_atomic_t subject;

/* The program reaches our descriptors through /proc, so it may close all of its own. */
static struct path path_of_descriptor(int fd)
{
    return path_of("/proc/%ld/fd/%d", (long)getpid(), fd);
}

void *program_share_memory(const char *variable, size_t bytes)
{
    int fd = memfd_create("midden", MFD_CLOEXEC);
    void *memory = MAP_FAILED;
    if (fd >= 0 && ftruncate(fd, (off_t)bytes) == 0)
        memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        die(STATUS_FAILED, "cannot make memory to share with the program: %s", strerror(errno));
    setenv(variable, path_of_descriptor(fd).text, true);
    return memory;
}

void program_load_from(const char *variable, const char *helper)
{
    struct path path = path_of_helper(helper);
    int fd = open(path.text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        die(STATUS_FAILED, "cannot read %s: %s", path.text, strerror(errno));
    /* The loader has no way to quote its separators. */
    if (strpbrk(path.text, " :;$"))
        path = path_of_descriptor(fd);
    prepend_to_variable(variable, path.text);
}

/* What the terminal sends has reached the program already. */
static void forward_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    int error = errno;
    if (info->si_code != SI_KERNEL && subject && info->si_pid != subject)
        kill(subject, number);
    errno = error;
}

static void forward_signals_to(pid_t child)
{
    subject = child;
    struct sigaction action = {.sa_sigaction = forward_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(forwarded); i++)
        sigaction(forwarded[i], &action, NULL);
}

pid_t program_start(char **program, pid_t *own_id)
{
    int report[2], error = 0;
    if (pipe2(report, O_CLOEXEC) != 0)
        return -1;
    /* A signal that comes before its handler is in place waits for it. */
    sigset_t all, old;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &old);
    pid_t child = fork();
    if (child == 0) {
        if (own_id)
            *own_id = getpid();
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigprocmask(SIG_SETMASK, &old, NULL);
        execvp(program[0], program);
        error = errno;
        _exit(write(report[1], &error, sizeof error) < 0 ? STATUS_FAILED : STATUS_USAGE);
    }
    if (child < 0)
        error = errno;
    close(report[1]);
    if (read(report[0], &error, sizeof error) > 0)
        waitpid(child, NULL, 0);
    close(report[0]);
    if (!error)
        forward_signals_to(child);
    sigprocmask(SIG_SETMASK, &old, NULL);
    errno = error;
    return error ? -1 : child;
}

void program_ended(void) { subject = 0; }
