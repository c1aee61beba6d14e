/** Allocates memory for a command, and fills it with patterns that can be checked. */
@NullMarked
package io.pindown.cli.internal.memory;

import org.jspecify.annotations.NullMarked;
