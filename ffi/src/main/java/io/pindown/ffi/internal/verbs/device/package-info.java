/**
 * Finding and opening verbs devices, and what an open one says of itself: its limits, its ports and
 * their addresses, and its events.
 *
 * <p>A {@link io.pindown.ffi.internal.verbs.device.DeviceContext} is open, then perhaps lost (reset
 * or removed), then closed. Its {@code DeviceEvents} has two locks, which are never held together
 * and under which only listeners run that set a flag and wake a thread.
 */
package io.pindown.ffi.internal.verbs.device;
