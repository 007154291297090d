/* Memory for nodes: slabs, with a free list for each size. */
#ifndef INGOT_GRAPH_SLAB_H
#define INGOT_GRAPH_SLAB_H

#include "graph/node.h"

/* A node with this many words after its header, or more, has an allocation of its own. */
enum { IG_SLAB_WORDS = 32 };

typedef struct ig_slab ig_slab;

typedef struct ig_slabs {
    ig_tensor *free[IG_SLAB_WORDS]; /* by size, linked through `next` */
    char *cursor;                   /* the unused part of the newest slab */
    size_t room;
    ig_slab *newest;
    ig_slab *singles; /* the allocations of one node each */
} ig_slabs;

#endif
