/**
 * Models of adapters, and the arithmetic that all adapters share. A {@link
 * io.pindown.spi.model.Model} chooses a {@link io.pindown.spi.model.PageSize}, makes an {@link
 * io.pindown.spi.model.EncodedTable} in its {@link io.pindown.spi.model.EntryFormat}, and writes
 * commands {@link io.pindown.spi.model.Field} by field. Its emulator reads them back into a {@link
 * io.pindown.spi.model.RegionTable}. Addresses and page sizes are unsigned throughout.
 */
package io.pindown.spi.model;
