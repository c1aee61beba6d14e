/** {@code pindown conform}: runs the conformance kit and reports its results. */
@NullMarked
package io.pindown.cli.internal.conform;

import org.jspecify.annotations.NullMarked;
