/**
 * Open devices and domains, which create their parts and close them in the order that an adapter
 * needs: connections and queues, caches and pools, keys, the domain, the device.
 *
 * <p>A device or a domain is open, closing or closed. Its gate admits no call once it is closing,
 * and its close waits for the calls under way. A close that an {@link java.lang.Error} cut short
 * can be repeated. A device may also be lost: its keys are then revoked at once, and all but its
 * close fails.
 *
 * <p>Closes lock from the outside in: device, domain, then the domain's parts. Listeners for events
 * run on threads of their own with no lock held, so they may close anything.
 */
package io.pindown.core.internal.device;
