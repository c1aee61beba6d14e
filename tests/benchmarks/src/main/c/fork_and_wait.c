/* A library for the JVM, whose forked child must not return into Java. */
#include <sys/wait.h>
#include <unistd.h>

int fork_and_wait(void) {
  pid_t child = fork();
  if (child == 0) _exit(0);
  return child > 0 && waitpid(child, NULL, 0) == child ? 0 : -1;
}
