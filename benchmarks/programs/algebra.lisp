;;; For ECL: computer algebra. In each round two threads differentiate and print expressions, and
;;; multiply polynomials with big coefficients. Results are cached weakly, and have finalizers.

(defun make-random (seed)
  (lambda (limit) (mod (setf seed (mod (* seed 16807) 2147483647)) limit)))

(defun expression (random depth)
  (if (zerop depth)
      (if (zerop (funcall random 2)) 'x (1+ (funcall random 9)))
      (list (nth (funcall random 3) '(+ * -))
            (expression random (1- depth))
            (expression random (1- depth)))))

(defun derive (form)
  (if (atom form)
      (if (eq form 'x) 1 0)
      (destructuring-bind (operator left right) form
        (if (eq operator '*)
            `(+ (* ,(derive left) ,right) (* ,left ,(derive right)))
            (list operator (derive left) (derive right))))))

;;; A polynomial is a list of coefficients, the constant first.
(defun add (p q)
  (append (mapcar #'+ p q) (nthcdr (length q) p) (nthcdr (length p) q)))

(defun multiply (p q)
  (reduce (lambda (a sum) (add (mapcar (lambda (b) (* a b)) q) (cons 0 sum)))
          p :from-end t :initial-value nil))

(defun expand (form)
  (if (atom form)
      (if (eq form 'x) (list 0 1) (list form))
      (let ((p (expand (second form))) (q (expand (third form))))
        (ecase (first form)
          (+ (add p q))
          (- (add p (mapcar #'- q)))
          (* (multiply p q))))))

(defun value-at (p x)
  (reduce (lambda (a sum) (+ a (* x sum))) p :from-end t :initial-value 0))

(defstruct result text polynomial finalized)

(defvar *finalized* (list 0))

(defun note-finalized (result)
  (setf (result-finalized result) t)
  (mp:atomic-incf (car *finalized*)))

;;; It keeps every other result, and returns those and the cache.
(defun session (seed count)
  (let ((random (make-random seed))
        (cache (make-hash-table :test 'eq :weakness :key))
        (kept '()))
    (dotimes (i count (list kept cache))
      (let* ((text (write-to-string (derive (expression random 4)) :pretty nil))
             (p (expand (read-from-string text)))
             (square (multiply p p))
             (result (make-result :text text :polynomial (multiply square square))))
        (setf (gethash result cache) (value-at (result-polynomial result) 22/7))
        (ext:set-finalizer result #'note-finalized)
        (when (evenp i)
          (push result kept))))))

;;; Without the handler, a thread that ran out of memory would wait in the debugger.
(defun start-session (seed count)
  (mp:process-run-function
   "session" (lambda () (handler-case (session seed count) (serious-condition () (ext:exit 1))))))

(defun report (kept cache)
  (assert (notany #'result-finalized kept))
  (format t "~d results, ~d characters, sum ~d~%" (length kept)
          (reduce #'+ kept :key (lambda (result) (length (result-text result))))
          (floor (reduce #'+ kept :key (lambda (result) (gethash result cache))))))

(let ((count 100))
  (dotimes (round *rounds*)
    (dolist (thread (loop for seed from 1 to 2 collect (start-session (+ seed (* 2 round)) count)))
      (apply #'report (mp:process-join thread))))
  (ext:gc t)
  (ext:gc t)
  ;; A conservative collector may keep a few of the dead.
  (format t "most of the dropped results were finalized: ~a~%"
          (>= (car *finalized*) (* 3/4 count *rounds*))))
