/**
 * The calls into libfabric that {@code driver-libfabric} needs, for version 1.17 and later.
 *
 * <p>libfabric exports only a few functions. The rest are inline functions of its headers, which
 * call through tables of function pointers, so the classes named {@code Fi*} do the same with the
 * offsets that jextract generated. Its structures grow only at the end, so the bindings of 1.17 fit
 * 2.x as long as the library allocates them, or ours are allocated with room to spare.
 *
 * <p>Ask {@link io.pindown.ffi.internal.fabric.FabricLibrary#unavailable()} first. Nothing here
 * locks, and each object is closed once, after those that were made from it.
 */
package io.pindown.ffi.internal.fabric;
