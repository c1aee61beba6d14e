// Prints the constants that PageAccess.java and GracePeriod.java have as literals.
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <stdio.h>
#include <sys/syscall.h>

int main(void) {
  printf("%d %d %d %d", SYS_rt_sigprocmask, SYS_futex, FUTEX_WAKE_OP_PRIVATE, FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0));
  printf(" %d %d", SYS_membarrier, MEMBARRIER_CMD_GLOBAL);
  return 0;
}
