/**
 * The driver SPI on libibverbs: devices, domains and regions. {@code io.pindown.ffi.verbs} is its
 * public face.
 *
 * <p>Each package uses only those after it: this one, {@code queue} (moving data), {@code device}
 * (finding and opening devices, their ports and events) and {@code call} (native calls).
 */
package io.pindown.ffi.internal.verbs;
