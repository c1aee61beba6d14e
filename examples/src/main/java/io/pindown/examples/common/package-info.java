/** The command-line handling that the examples share. */
@NullMarked
package io.pindown.examples.common;

import org.jspecify.annotations.NullMarked;
