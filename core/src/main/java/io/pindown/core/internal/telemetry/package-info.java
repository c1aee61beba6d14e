/** The core's log and its Flight Recorder events. */
package io.pindown.core.internal.telemetry;
