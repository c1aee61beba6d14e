/**
 * The fork guard, which keeps registered pages from a forked child with MADV_DONTFORK on kernels
 * that would otherwise move them.
 *
 * <p>There is one guard for each memory, whatever the device. It counts the registrations on each
 * page: a page has the flag while its count is above zero. The guard's monitor covers both the
 * counts and the system calls, and no other lock is taken under it but a simulated memory's own.
 */
package io.pindown.core.internal.fork;
