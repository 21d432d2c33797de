# Every defragmentation trigger against every selector. Under `never`, no selector is consulted.
title: When to defragment, and which blocks
workloads: [fragment]
configurations:
  - plan: immix
    options: {defrag-trigger: never}
  - plan: immix
    options:
      defrag-trigger: [emergency, exhausted, fragmented, always]
      defrag-select: [spill, holes, occupancy, random, all]
heaps: [1, 2]
invocations: 3
timeout: 20
