/**
 * The operating system, as the core, the simulator and the command need it.
 *
 * <ul>
 *   <li>Native calls: {@link io.pindown.ffi.internal.os.Libc}, and real pins through io_uring in
 *       {@link io.pindown.ffi.internal.os.KernelPins}. Ask {@code Libc.unavailable()} first.
 *   <li>Readers of /proc and /sys, such as {@link io.pindown.ffi.internal.os.Mapping}, {@link
 *       io.pindown.ffi.internal.os.Memlock} and {@link io.pindown.ffi.internal.os.Cgroups}. They
 *       call no native function and find nothing on other systems, so they can explain why native
 *       calls fail.
 *   <li>The process's memory as the fork guard sees it, and the fork tracking of libibverbs.
 * </ul>
 *
 * <p>Addresses are plain numbers here, and a caller's memory is reached only through the kernel, so
 * a bad address gives an error and not a crash. No other lock is taken under the monitor of a
 * {@code KernelPins}.
 */
package io.pindown.ffi.internal.os;
