/** Moves an Arrow record batch between two processes. Start with {@code BatchTransfer}. */
@NullMarked
package io.pindown.examples.arrow;

import org.jspecify.annotations.NullMarked;
