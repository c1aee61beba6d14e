/**
 * Loads drivers, chooses the one that serves a device, and opens it. Nothing here changes once the
 * drivers are loaded, so there are no locks. Devices are looked for anew on each call.
 */
package io.pindown.core.internal.dispatch;
