# The heaps of snapshots.yaml, against mmtk-core and libgc. Run the copy that `make-dumps` puts beside
# the dumps, and judge it with `./dev targets --results FOLDER`.
title: Real heaps, against mmtk-core and libgc
workloads:
  - {name: javac, workload: snapshot, params: {file: javac.hprof.gz}}
  - {name: h2, workload: snapshot, params: {file: h2.hprof.gz}}
  - {name: typescript, workload: snapshot, params: {file: typescript.heapsnapshot.gz}}
  - {name: jsdom, workload: snapshot, params: {file: jsdom.heapsnapshot.gz}}
params: {rounds: 4}
plans: [immix, genimmix, stickyimmix, marksweep, mmtk-immix, mmtk-genimmix, mmtk-stickyimmix,
  mmtk-marksweep, libgc]
gc-threads: 2
heaps: [1.5, 2, 3, 6]
minheaps: baseline
invocations: 3
timeout: 120
