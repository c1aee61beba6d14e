package io.pindown.core.internal.cache;

import io.pindown.Access;
import java.lang.foreign.MemorySegment.Scope;
import org.jspecify.annotations.Nullable;

/**
 * Decides which entry the {@link PageTable} names on each page. Where one entry ends and the next
 * starts in the same page, it is the next: the page before still leads to the first. Any thread may
 * call this, with no lock.
 */
final class PageHints {
  /** The bytes of a new entry that go into the page table at once. Hits add the rest. */
  private static final long EAGER_HINT_BYTES = 64L << 20;

  private final PageTable pages;
  private final SlotTable slots;

  PageHints(PageTable pages, SlotTable slots) {
    this.pages = pages;
    this.slots = slots;
  }

  /**
   * Takes a hold on the entry of the range's first page or of the page before, if either serves.
   */
  @Nullable Entry hold(long start, long end, Scope scope, Access access) {
    for (long address = start; address >= start - PageTable.PAGE; address -= PageTable.PAGE) {
      Entry hinted = hintedAt(address, access);
      if (hinted != null && hinted.contains(start, end) && hinted.tryHold(scope)) {
        return hinted;
      }
    }
    return null;
  }

  /** Names a cached entry at an address where it had to be searched for. */
  void correct(Entry entry, long address) {
    Access access = entry.registration.access();
    if (hintedAt(address, access) == null) {
      hint(entry, address);
    } else {
      // Overlapping entries may take turns at this page, so it must be cheap.
      pages.put(address, address + 1, access, entry.slotNumber);
    }
  }

  /** Returns the entry that the page table names, if it is cached and does reach that page. */
  private @Nullable Entry hintedAt(long address, Access access) {
    int number = pages.get(address, access);
    Entry entry = slots.chunkOf(number).entryIfAny(SlotTable.slotOf(number));
    long page = address & -PageTable.PAGE;
    return entry != null
            && entry.isCached()
            && entry.registration.access() == access
            && entry.start - page < PageTable.PAGE
            && page < entry.end
        ? entry
        : null;
  }

  /** Puts a new entry into the page table, if it is cached. */
  void add(Entry entry) {
    long length = entry.isCached() ? Math.min(entry.length(), EAGER_HINT_BYTES) : 0;
    for (long done = 0; done < length; ) {
      hint(entry, entry.start + done);
      done += PageTable.LEAF_SPAN - (entry.start + done) % PageTable.LEAF_SPAN;
    }
  }

  /**
   * Names an entry on its pages in one leaf, but not on a last page where another entry is named.
   */
  private void hint(Entry entry, long address) {
    Access access = entry.registration.access();
    long leaf = address & -PageTable.LEAF_SPAN;
    long from = Math.max(entry.start, leaf);
    long to = leaf + Math.min(entry.end - leaf, PageTable.LEAF_SPAN);
    long lastPage = to & -PageTable.PAGE;
    if (from < lastPage && lastPage < to && hintedAt(lastPage, access) != null) {
      to = lastPage;
    }
    pages.put(from, to, access, entry.slotNumber);
  }
}
