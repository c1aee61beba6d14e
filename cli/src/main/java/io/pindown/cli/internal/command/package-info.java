/** What all commands share: the common options, exit codes and error reports. */
@NullMarked
package io.pindown.cli.internal.command;

import org.jspecify.annotations.NullMarked;
