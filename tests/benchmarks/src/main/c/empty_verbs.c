/* The fake libibverbs of the tests, whose registrations can be told to do nothing. */
#include "../../../../test-support/src/main/resources/fake-verbs.c"
