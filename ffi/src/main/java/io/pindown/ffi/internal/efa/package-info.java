/**
 * The calls of libefa and libibverbs that the data path of EFA needs. Nothing here takes a lock,
 * and a failed call is a {@code PindownException}.
 */
@NullMarked
package io.pindown.ffi.internal.efa;

import org.jspecify.annotations.NullMarked;
