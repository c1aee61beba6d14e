/** The parsers of device names and durations, which the kit, the command and Guice share. */
package io.pindown.core.internal.name;
