package io.pindown.testkit.internal;

import io.pindown.testkit.runner.Rule;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;

/** The rules of docs/vendor/driver-rules.md, each with its check. A number never changes. */
public final class Rules {
  private record Entry(Rule rule, Consumer<Trial> check) {}

  private static final Map<Integer, Entry> ENTRIES = new TreeMap<>();

  static {
    add(1, "Every byte reaches its own page", TranslationRules::everyByte);
    add(2, "A chosen IOVA replaces the address", TranslationRules::iova);
    add(3, "Page sizes are declared and legal", TranslationRules::pageSizes);
    add(4, "Lengths and offsets have 64 bits", SizeRules::beyondFourGibibytes);
    add(5, "Rights are granted exactly", ProtectionRules::rights);
    add(6, "Bounds are exact to the byte", ProtectionRules::bounds);
    add(7, "A key dies with its region", ProtectionRules::keysAfterClose);
    add(8, "A key works only in its domain", ProtectionRules::domains);
    add(9, "Registrations are independent", ProtectionRules::overlaps);
    add(10, "Read-only memory is never writable", ProtectionRules::readOnlyMemory);
    add(11, "Limits are refused, and room comes back", ResourceRules::limits);
    add(12, "A failure changes nothing", ResourceRules::failures);
    add(13, "Any thread may call at any time", ResourceRules::concurrency);
    add(14, "Options work or are refused", ResourceRules::options);
    add(15, "Transfers keep their order and length", EndpointRules::order);
    add(16, "A broken connection fails its transfers", EndpointRules::breakage);
    add(17, "Keys stay true across a fork", HostRules::fork);
    add(18, "Untouched memory does not move", HostRules::copyOnWrite);
    add(19, "A pin in pieces repeats no page", SizeRules::segmentedPin);
    add(20, "No device page covers foreign memory", TranslationRules::foreignMemory);
    add(21, "A queue completes each operation once", QueueRules::completions);
    add(22, "Work takes effect in the order posted", QueueRules::order);
    add(23, "Every read ends", QueueRules::manyReads);
    add(24, "A connection fails alone", QueueRules::isolation);
    add(25, "A sleeping poll wakes", QueueRules::wakeUps);
    add(26, "Atomic operations are exact", OperationRules::atomics);
    add(27, "Immediate data is never taken for a message", OperationRules::immediateData);
    add(28, "Messages gather, scatter and may be empty", OperationRules::gatherAndScatter);
    add(29, "Shared receives serve every connection", SharedReceiveRules::sharedReceives);
    add(30, "A heartbeat is never seen", EndpointRules::heartbeat);
    add(31, "Peers connect by address and through a listener", EndpointRules::connecting);
    add(32, "No late copy reaches a closed arena", LifetimeRules::lateCopies);
    add(33, "Closing an arena stops the transfers of peers", LifetimeRules::transfersUnderWay);
    add(34, "An IOVA is never taken for a pointer", TranslationRules::iovaOfShortMessages);
    add(35, "The longest receive takes a message", SizeRules::longestReceive);
    add(36, "Ports and their events are true", DeviceRules::ports);
    add(37, "A lost device can be closed", DeviceRules::loss);
    add(38, "A dma-buf moves exact bytes", DeviceRules::dmaBuf);
    add(39, "Work sends what an earlier read has brought", QueueRules::forwarding);
    add(40, "A key opens only its own region", KeyRules::bounds);
    add(41, "A key dies with its last handle", KeyRules::lastHandle);
    add(42, "A closed key stays dead", KeyRules::laterUsers);
    add(43, "Running out of keys is a named limit", KeyRules::limits);
  }

  private Rules() {}

  /** Returns the rules in order. */
  public static List<Rule> all() {
    return ENTRIES.values().stream().map(Entry::rule).toList();
  }

  /** Returns the rule of this number. */
  public static Rule rule(int number) {
    return entry(number).rule;
  }

  static Consumer<Trial> check(int number) {
    return entry(number).check;
  }

  private static Entry entry(int number) {
    Entry entry = ENTRIES.get(number);
    if (entry == null) {
      throw new IllegalArgumentException("There is no rule " + number + ".");
    }
    return entry;
  }

  private static void add(int number, String title, Consumer<Trial> check) {
    if (ENTRIES.put(number, new Entry(new Rule(number, title), check)) != null) {
      throw new IllegalStateException("Two rules have the number " + number + ".");
    }
  }
}
