/** {@code pindown plan}: shows the translation table that each driver builds. */
@NullMarked
package io.pindown.cli.internal.plan;

import org.jspecify.annotations.NullMarked;
