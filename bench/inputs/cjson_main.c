// Builds, prints, parses and patches JSON documents with cJSON.
#include <stdio.h>
#include <stdlib.h>

#include "cJSON.h"
#include "cJSON_Utils.h"

static cJSON *harbour(int berths) {
  static const char *const names[] = {"Tern", "K\xc3\xb6nigin \"Luise\"", "Dory\t2", "Skua"};
  cJSON *root = cJSON_CreateObject(), *boats = cJSON_AddArrayToObject(root, "boats");
  for (int n = 0; n < berths; n++) {
    int tides[] = {n, n * n, 7 - n};
    cJSON *boat = cJSON_CreateObject();
    cJSON_AddStringToObject(boat, "name", names[n % 4]);
    cJSON_AddNumberToObject(boat, "length", 4.25 * (n + 1) / 3);
    cJSON_AddBoolToObject(boat, "moored", n % 3);
    cJSON_AddItemToObject(boat, "tides", cJSON_CreateIntArray(tides, 3));
    cJSON_AddItemToArray(boats, boat);
  }
  cJSON_AddNullToObject(root, "warden");
  return root;
}

static int patch(cJSON *from, const cJSON *to) {
  cJSON *target = cJSON_Duplicate(to, 1), *patches = cJSONUtils_GeneratePatches(from, target);
  int status = cJSONUtils_ApplyPatches(from, patches);
  int is_equal = cJSON_Compare(from, target, 1);
  cJSON_Delete(patches);
  cJSON_Delete(target);
  return status * 2 + is_equal;
}

int main(void) {
  cJSON *small = harbour(3), *large = harbour(6);
  char *text = cJSON_Print(large);
  cJSON_Minify(text);
  cJSON *parsed = cJSON_Parse(text);
  cJSONUtils_SortObject(cJSONUtils_GetPointer(parsed, "/boats/1"));
  cJSON_ReplaceItemInObject(parsed, "warden", cJSON_Parse("\"\\u00e9\\ud83d\\udea4\\n\""));
  cJSON_DeleteItemFromArray(cJSON_GetObjectItem(parsed, "BOATS"), 0);
  printf("%d\n", patch(small, parsed));
  free(text);
  text = cJSON_PrintUnformatted(small);
  printf("%s %d\n", text, cJSON_Parse("[1, {\"open\": tru]") == NULL);
  free(text);
  cJSON_Delete(parsed);
  cJSON_Delete(large);
  cJSON_Delete(small);
}
