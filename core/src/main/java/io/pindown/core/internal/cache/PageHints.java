package io.pindown.core.internal.cache;

import io.pindown.Access;
import java.lang.foreign.MemorySegment.Scope;
import org.jspecify.annotations.Nullable;

/**
 * Decides which slot the {@link PageTable} names on each page. Where one entry ends and the next
 * starts in the same page, it is the next one's: the page before still leads to the first. Any
 * thread may call this, with no lock.
 */
final class PageHints {
  /** The bytes of a new entry that go into the page table at once. Hits add the rest. */
  private static final long EAGER_BYTES = 64L << 20;

  private final PageTable pages;

  PageHints(PageTable pages) {
    this.pages = pages;
  }

  /**
   * Takes a hold on the entry of the range's first page or of the page before, if either serves.
   */
  @Nullable Entry hold(long start, long end, Scope scope, Access access) {
    for (long address = start; address >= start - PageTable.PAGE; address -= PageTable.PAGE) {
      Slot slot = hintedAt(address, access);
      if (slot != null && slot.entry().contains(start, end) && slot.entry().tryHold(scope)) {
        return slot.entry();
      }
    }
    return null;
  }

  /** Names a new slot, if it is cached. */
  void add(Slot slot) {
    long length = slot.isCached() ? Math.min(slot.end - slot.start, EAGER_BYTES) : 0;
    for (long done = 0; done < length; ) {
      hint(slot, slot.start + done);
      done += PageTable.LEAF_SPAN - (slot.start + done) % PageTable.LEAF_SPAN;
    }
  }

  /** Names a cached slot at an address where its entry had to be searched for. */
  void correct(Slot slot, long address) {
    if (hintedAt(address, slot.access) == null) {
      hint(slot, address);
    } else {
      // Overlapping entries may take turns at this page, so each turn must be cheap.
      pages.put(address, address + 1, slot);
    }
  }

  /** Points its pages in one leaf at a slot, except a last page that points at another. */
  private void hint(Slot slot, long address) {
    long leaf = address & -PageTable.LEAF_SPAN;
    long from = Math.max(slot.start, leaf);
    long to = leaf + Math.min(slot.end - leaf, PageTable.LEAF_SPAN);
    long lastPage = to & -PageTable.PAGE;
    if (from < lastPage && lastPage < to && hintedAt(lastPage, slot.access) != null) {
      to = lastPage;
    }
    pages.put(from, to, slot);
  }

  /** Returns the slot that the page table names, if it is cached and does reach that page. */
  private @Nullable Slot hintedAt(long address, Access access) {
    Slot slot = PageTable.get(pages.leaves(), address, access);
    long page = address & -PageTable.PAGE;
    return slot.isCached()
            && slot.access == access
            && slot.start - page < PageTable.PAGE
            && page < slot.end
        ? slot
        : null;
  }
}
