package io.pindown.driver.sim;

import io.pindown.Access;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.spi.model.EmulatedAdapter;
import io.pindown.spi.model.EmulatedAdapter.Keys;
import io.pindown.spi.model.EmulatedAdapter.Use;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.EntryFormat;
import io.pindown.spi.model.MappedRegion;
import io.pindown.spi.model.PageSize;
import io.pindown.spi.model.RegionTable;
import java.nio.ByteOrder;
import java.util.function.LongUnaryOperator;

/** The adapter of the device {@code sim}: plain 8-byte entries, and no limit of its own. */
final class IdealAdapter implements EmulatedAdapter {
  private static final EntryFormat FORMAT = new EntryFormat(ByteOrder.LITTLE_ENDIAN, 0);

  private final RegionTable regions = new RegionTable(Long.MAX_VALUE);
  private final long pageSizeMask;
  private final boolean table;

  /** Without a table every layout must be one extent, and addresses are computed. */
  IdealAdapter(long pageSizeMask, boolean table) {
    this.pageSizeMask = pageSizeMask;
    this.table = table;
  }

  @Override
  public Keys map(int domain, PageMap pages, Access access) {
    long pageSize;
    LongUnaryOperator entries;
    if (table) {
      EncodedTable encoded = EncodedTable.of(pages, PageSize.best(pages, pageSizeMask), FORMAT);
      pageSize = encoded.pageSize();
      entries = FORMAT.decode(encoded.entries(), pageSize);
    } else {
      pageSize = pages.hostPageSize();
      entries = entry -> pages.extentBusAddress(0) + entry * pages.hostPageSize();
    }
    return regions.add(
        new MappedRegion(domain, access, pages.iova(), pages.length(), pageSize, entries));
  }

  @Override
  public void unmap(Keys keys) {
    var _ = regions.remove(keys.local());
  }

  @Override
  public Extent translate(int domain, long key, Use use, long iova, long length) {
    return regions.translate(domain, key, use, iova, length);
  }
}
