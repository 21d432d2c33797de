;;; For ECL: a small computer-algebra session. Two threads differentiate and print expressions and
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

(defstruct result text polynomial)

(defvar *finalized* (list 0))

(defun note-finalized (result)
  (assert (stringp (result-text result)))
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

(let* ((count (* 60 *size*))
       (threads (loop for seed from 1 to 2
                      collect (mp:process-run-function "session" #'session seed count)))
       (sessions (mapcar #'mp:process-join threads)))
  (ext:gc t)
  (ext:gc t)
  (loop for (kept cache) in sessions
        do (format t "~d results, ~d characters, sum ~d~%" (length kept)
                   (reduce #'+ kept :key (lambda (result) (length (result-text result))))
                   (mod (floor (reduce #'+ kept :key (lambda (result) (gethash result cache))))
                        (expt 10 30))))
  ;; A conservative collector may keep a few of the dead.
  (format t "most of the dropped results were finalized, and no others: ~a~%"
          (<= (* 3/4 count) (car *finalized*) count)))
