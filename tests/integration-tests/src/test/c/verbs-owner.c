/* The peer's functions as a library. */
#include "verbs-peer.c"
