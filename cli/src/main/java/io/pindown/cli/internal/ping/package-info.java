/** {@code pindown ping}: checks and measures the path between two processes. */
@NullMarked
package io.pindown.cli.internal.ping;

import org.jspecify.annotations.NullMarked;
