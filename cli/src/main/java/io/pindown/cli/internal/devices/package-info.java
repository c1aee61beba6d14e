/** {@code pindown devices}: lists devices, their ports, and drivers. */
@NullMarked
package io.pindown.cli.internal.devices;

import org.jspecify.annotations.NullMarked;
