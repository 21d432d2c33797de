/* Immix that never moves an object, since every reference to one is ambiguous. Like any plan's
 * file, this is read twice: for the traits, and then for the body. */
#include "plans/immix.h"

#undef MIDDEN_PLAN_MOVES
#undef MIDDEN_PLAN_DEFRAGMENTS
#define MIDDEN_PLAN_MOVES 0
#define MIDDEN_PLAN_DEFRAGMENTS 0
