/** Memory windows as remote keys, and the trial by which a device shows how its keys behave. */
package io.pindown.ffi.internal.verbs.window;
