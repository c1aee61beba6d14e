/** Writes text, tables, JSON and XML, so that text from outside always stays text. */
@NullMarked
package io.pindown.cli.internal.output;

import org.jspecify.annotations.NullMarked;
