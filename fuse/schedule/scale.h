/* A build for testing divides the sizes from which the CPU uses threads, regions and non-temporal
 * stores by this, so that small programs take the paths of large ones. */
#ifndef INGOT_FUSE_SCHEDULE_SCALE_H
#define INGOT_FUSE_SCHEDULE_SCALE_H

#ifndef IG_SCALE_DOWN
#define IG_SCALE_DOWN 1
#endif

#define IG_SCALED(size) ((size) / IG_SCALE_DOWN)

#endif
