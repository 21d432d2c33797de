/* Allocates immortal objects, and lists them for the collector. */
#include "immortal.h"

#include "census.h"
#include "large.h"

static struct md_immortal_space *immortal_of(struct md_space *space)
{
    return md_container_of(space, struct md_immortal_space, bump.space);
}

static void *allocate(struct md_allocator *allocator, size_t bytes)
{
    return bytes > MD_BLOCK_BYTES / 4 ? md_allocator_take_pages(allocator, bytes)
                                      : md_bump_space_allocate(allocator, bytes);
}

static void destroy(struct md_space *space) { md_vector_free(&immortal_of(space)->objects); }

static void count(struct md_space *space, struct midden_space_record *shown)
{
    const struct md_vector *objects = &immortal_of(space)->objects;
    for (size_t i = 0; i < objects->count; i++)
        md_census_keep(space, md_vector_items(objects, md_ref)[i], shown);
}

static const struct md_policy policy = {
    .allocate = allocate,
    .retire = md_bump_space_retire,
    .destroy = destroy,
    .count = count,
};

void md_immortal_init(struct md_immortal_space *immortal, struct md_context *context,
                      const char *name)
{
    md_space_init(&immortal->bump.space, context, name, &policy);
}

bool md_immortal_enrol(struct md_immortal_space *immortal, md_ref object)
{
    pthread_mutex_lock(&immortal->bump.space.lock);
    bool enrolled = md_vector_push(&immortal->objects, &object, sizeof(md_ref));
    pthread_mutex_unlock(&immortal->bump.space.lock);
    return enrolled;
}

md_ref *md_immortal_prepare(struct md_immortal_space *immortal,
                            const struct md_collection *collection, size_t *count)
{
    md_ref *objects = immortal->objects.items;
    size_t first = collection->kind == MD_YOUNG ? immortal->old_count : 0;
    for (; immortal->old_count < immortal->objects.count; immortal->old_count++)
        md_table_set(md_space_table(&immortal->bump.space, MD_TABLE_MARKS),
                     objects[immortal->old_count]);
    *count = immortal->objects.count - first;
    return *count ? objects + first : NULL;
}
