/**
 * Registrations, and the handles on them that users hold.
 *
 * <p>A {@link io.pindown.core.internal.region.Registration} is one pair of keys on the device. An
 * {@link io.pindown.core.internal.region.AbstractRegion} is a handle on some of its bytes; the
 * cache and the pool have their own kinds. {@link
 * io.pindown.core.internal.region.DomainRegistrations} makes the registrations of one domain, and
 * at a limit has idle ones revoked through {@link io.pindown.core.internal.region.Reclaimers}.
 *
 * <h2>States of a registration</h2>
 *
 * <pre>
 * live --revoke--&gt; dying --driver deregisters--&gt; gone
 *                    |                             ^
 *                    +--driver fails--&gt; stuck -----+  tried again when its arena or domain
 *                                                     closes, or the device is lost
 * </pre>
 *
 * <p>A dying or stuck registration gives out no keys, but its memory must not be freed. Revocation
 * is started by the owner, by {@link io.pindown.core.internal.region.ArenaWatch} before an arena
 * frees the memory, by the domain's close or by the loss of the device. Each of its steps may be
 * repeated, so that a later call finishes what an {@link java.lang.Error} cut short.
 *
 * <h2>Lock order</h2>
 *
 * <p>Device, domain, a registration's monitor, the fork guard. The registration's monitor is held
 * while the driver deregisters. Caches, pools and queues are called with none of this package's
 * locks held, and no lock is held while the driver registers.
 */
package io.pindown.core.internal.region;
