// Prints the constants that Numa.java has as literals.
#include <linux/mempolicy.h>
#include <stdio.h>
#include <sys/syscall.h>

int main(void) {
  printf("%d %d %d", SYS_mbind, MPOL_PREFERRED, MPOL_BIND);
  return 0;
}
