/** {@code pindown verify}: moves bytes through one device and compares them. */
@NullMarked
package io.pindown.cli.internal.verify;

import org.jspecify.annotations.NullMarked;
