/* A real fork for the tests. A forked JVM must not return into Java, so the child's part is here. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void on_fault(int signal_number) {
  (void)signal_number;
  _exit(1);
}

/* Returns 0 if a child can read the byte, 1 if it faults, and -1 if there was no child. */
int child_faults_at(volatile const char *byte) {
  int status;
  pid_t child = fork();
  if (child == 0) {
    signal(SIGSEGV, on_fault);
    signal(SIGBUS, on_fault);
    (void)*byte;
    _exit(0);
  }
  if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFEXITED(status)) {
    return -1;
  }
  return WEXITSTATUS(status);
}

/* Starts a child that holds its share of every page until it is ended. */
int start_child(void) {
  pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;) {
      pause();
    }
  }
  return child;
}

int end_child(int child) {
  return kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child ? 0 : -1;
}
