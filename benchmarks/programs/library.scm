;;; For Guile: a library. In each round two threads write books as XML, parse them back, and index
;;; their words. A compiled query picks some, and a weak table and a guardian keep track of loans.

(use-modules (ice-9 format) (ice-9 match) (ice-9 threads) (ice-9 vlist)
             (srfi srfi-1) (sxml simple) (sxml xpath) (system base compile))

(define rounds (string->number (cadr (command-line))))

(define (make-random seed)
  (lambda (limit)
    (set! seed (modulo (* seed 16807) 2147483647))
    (modulo seed limit)))

(define (phrase random count)
  (string-join (list-tabulate count (lambda (_) (number->string (+ 40000 (random 5000)) 36)))))

(define (book random id)
  `(book (@ (id ,(number->string id)) (year ,(number->string (+ 1900 (random 120)))))
         (title ,(phrase random 4))
         ,@(list-tabulate (+ 1 (random 3)) (lambda (_) `(author ,(phrase random 2))))
         (abstract ,(phrase random 20))))

(define (shelf random)
  (xml->sxml
   (call-with-output-string
     (lambda (port)
       (sxml->xml `(shelf ,@(list-tabulate 50 (lambda (id) (book random id)))) port)))))

;; Returns the books, and a table from each word to the books that have it.
(define (catalogue seed)
  (let* ((random (make-random seed))
         (books (append-map (lambda (_) ((sxpath '(shelf book)) (shelf random))) (iota 3))))
    (cons books
          (fold (lambda (book index)
                  (fold (lambda (word index) (vhash-cons word book index))
                        index
                        (append-map string-tokenize ((sxpath '(* *text*)) book))))
                vlist-null books))))

(define published-between?
  (compile '(lambda (from to)
              (match-lambda
                (('book ('@ . attributes) . _)
                 (<= from (string->number (car (assq-ref attributes 'year))) to))))
           #:env (current-module)))

(define due (make-weak-key-hash-table))
(define returned (make-guardian))
(define lent 0)
(define finalized 0)

;; Returns the loans that stay open, which is every other one.
(define (lend books)
  (set! lent (+ lent (length books)))
  (filter-map (lambda (book day)
                (let ((loan (vector book day)))
                  (hashq-set! due loan (+ day 14))
                  (returned loan)
                  (and (even? day) loan)))
              books (iota (length books))))

(define (take-returns)
  (when (returned)
    (set! finalized (+ finalized 1))
    (take-returns)))

(define (report books index)
  (let* ((loans (lend books))
         (titles (sort (append-map (sxpath '(title *text*)) books) string<?)))
    (take-returns)
    (format #t "~d books, ~d from the 1950s, first ~s; ~d words, ~d of them uv4; due ~d~%"
            (length books) (count (published-between? 1950 1959) books) (first titles)
            (vlist-length index) (length (vhash-fold* cons '() "uv4" index))
            (apply + (map (lambda (loan) (hashq-ref due loan)) loans)))))

(do ((round 0 (+ round 1))) ((= round rounds))
  (for-each (lambda (thread) (match (join-thread thread) ((books . index) (report books index))))
            (map (lambda (seed) (call-with-new-thread (lambda () (catalogue (+ seed (* 2 round))))))
                 '(1 2))))

;; A conservative collector may keep a few of the dead, and finalizers run on a thread of their own.
(let loop ((tries 0))
  (gc)
  (take-returns)
  (when (and (< finalized (* 3/4 lent)) (< tries 100))
    (loop (+ tries 1))))
(gc)
(format #t "most loans were finalized: ~a~%and left the weak table: ~a~%"
        (>= finalized (* 3/4 lent)) (<= (length (hash-map->list cons due)) (* 1/4 lent)))
