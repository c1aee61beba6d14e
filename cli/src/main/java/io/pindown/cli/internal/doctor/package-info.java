/** {@code pindown doctor}: {@code Machine} collects the facts, and the checks judge them. */
@NullMarked
package io.pindown.cli.internal.doctor;

import org.jspecify.annotations.NullMarked;
