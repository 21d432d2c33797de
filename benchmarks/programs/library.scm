;;; For Guile: a library's catalogue. Two threads write books as XML, parse them back, and index
;;; their words; loans are tracked in a weak table and by a guardian. Last, a query is compiled.

(use-modules (ice-9 format) (ice-9 match) (ice-9 threads) (ice-9 vlist)
             (srfi srfi-1) (sxml simple) (sxml xpath) (system base compile))

(define size (string->number (cadr (command-line))))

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
         (books (append-map (lambda (_) ((sxpath '(shelf book)) (shelf random))) (iota (* 2 size)))))
    (cons books
          (fold (lambda (book index)
                  (fold (lambda (word index) (vhash-cons word book index))
                        index
                        (append-map string-tokenize ((sxpath '(* *text*)) book))))
                vlist-null books))))

(define catalogues
  (map join-thread (map (lambda (seed) (call-with-new-thread (lambda () (catalogue seed)))) '(1 2))))

(for-each (match-lambda
            ((books . index)
             (let ((titles (sort (append-map (sxpath '(title *text*)) books) string<?)))
               (format #t "~d books, ~d words, ~d of them uv4; from ~s to ~s~%"
                       (length books) (vlist-length index) (length (vhash-fold* cons '() "uv4" index))
                       (first titles) (last titles)))))
          catalogues)

(define books (append-map car catalogues))
(define due (make-weak-key-hash-table))
(define returned (make-guardian))

;; Every other loan stays open.
(define loans
  (filter-map (lambda (book day)
                (let ((loan (vector book day)))
                  (hashq-set! due loan (+ day 14))
                  (returned loan)
                  (and (even? day) loan)))
              books (iota (length books))))

;; A conservative collector may keep a few of the dead, and finalizers run on a thread of their own.
(define (count-returned wanted)
  (let loop ((count 0) (tries 0))
    (match (returned)
      (#(_ day) (if (odd? day) (loop (+ count 1) tries) (error "an open loan was finalized" day)))
      (#f (if (or (>= count wanted) (= tries 100))
              count
              (begin (gc) (loop count (+ tries 1))))))))

(let ((most (* 3/4 (length loans))))
  (format #t "most closed loans were finalized: ~a~%" (>= (count-returned most) most))
  (gc)
  (format #t "and left the weak table: ~a~%"
          (<= (length (hash-map->list cons due)) (- (length books) most)))
  (format #t "due days of the open ones: ~d~%"
          (apply + (map (lambda (loan) (hashq-ref due loan)) loans))))

(define published-between?
  (compile '(lambda (from to)
              (match-lambda
                (('book ('@ . attributes) . _)
                 (<= from (string->number (car (assq-ref attributes 'year))) to))))
           #:env (current-module)))

(format #t "~d books from the 1950s~%" (count (published-between? 1950 1959) books))
