/**
 * Connections over SRD, which delivers datagrams reliably but in any order.
 *
 * <p>All connections of a domain share one {@code SrdPort}: a queue pair that peers send to, and
 * one that the {@code Transmitter} posts on. A {@code Link} puts the datagrams of one connection
 * back in order. An {@code SrdConnection} gives reads and writes to the adapter, and all else to
 * the protocol of the TCP driver, whose segments travel on the link.
 *
 * <p>The port's monitor guards all of this, except what a queue gathers between a post and a flush.
 */
@NullMarked
package io.pindown.driver.efa.internal.srd;

import org.jspecify.annotations.NullMarked;
