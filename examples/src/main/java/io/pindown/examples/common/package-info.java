/** The command-line handling that the key-value and block examples share. */
@NullMarked
package io.pindown.examples.common;

import org.jspecify.annotations.NullMarked;
