package io.pindown.spi.model;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.PageMap;
import io.pindown.TablePlan;

/**
 * A description of an adapter that needs no hardware: its limits, its table and an emulator.
 * Immutable; vendors implement it.
 */
public interface Model {
  /** Returns the adapter's limits. The simulator fills in how memory is pinned. */
  Capabilities capabilities();

  /**
   * Predicts the table and commands of one registration on an idle adapter.
   *
   * @throws io.pindown.PindownException if the adapter would refuse it, or the table would have
   *     more than {@link EncodedTable#MAX_ENTRIES} entries
   */
  TablePlan plan(PageMap pages, Access access);

  /** Powers up an adapter with nothing registered. */
  EmulatedAdapter newAdapter();
}
