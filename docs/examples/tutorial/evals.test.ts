import { testEvals } from "skillgate/testing";
import { test } from "vitest";

testEvals(test, new URL("skills/notes", import.meta.url));
