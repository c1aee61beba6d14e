/** Reads the value of {@code plan --extents}: a list, a CSV file, or columns from a log. */
@NullMarked
package io.pindown.cli.internal.extents;

import org.jspecify.annotations.NullMarked;
