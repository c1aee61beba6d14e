/** The one parser of {@code name?options}, which the core, the test kit and the command share. */
package io.pindown.core.internal.name;
