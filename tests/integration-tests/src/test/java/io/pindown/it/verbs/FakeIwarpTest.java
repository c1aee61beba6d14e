package io.pindown.it.verbs;

import io.pindown.testsupport.FakeDevice.Profile;
import io.pindown.testsupport.FakeVerbs;
import org.junit.jupiter.api.extension.RegisterExtension;

/** An iWARP adapter, which insists on what Soft-iWARP forgives. */
class FakeIwarpTest extends IwarpContract {
  @RegisterExtension static final FakeVerbs VERBS = new FakeVerbs();

  @Override
  String device() {
    VERBS.add("dev0").profile(Profile.CXGB4);
    return "dev0";
  }

  @Override
  String host() {
    return "127.0.0.1";
  }
}
