# What a nursery gains over whole-heap Immix, and how large it should be.
title: Nursery size
workloads: [gcbench, binarytrees, splay]
configurations:
  - plan: immix
  - plan: genimmix
  - plan: genimmix
    options: {nursery-size: [256K, 1M, 4M, 16M]}
heaps: [4]
minheaps: baseline
invocations: 3
timeout: 20
