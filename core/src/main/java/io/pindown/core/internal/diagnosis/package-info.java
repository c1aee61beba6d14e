/**
 * Turns a driver's error number into its cause and a remedy, by reading the process's limits and
 * mappings under /proc and /sys. It never reads or writes the memory in question, which may be
 * unmapped or on a GPU. A check throws the explained failure if it finds the cause. Nothing here
 * keeps state or takes a lock.
 */
package io.pindown.core.internal.diagnosis;
